export { sectionOf } from "./elf.ts";
