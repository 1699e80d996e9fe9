export type BinaryOperator = "||" | "&&" | "==" | "!=" | keyof typeof ON_NUMBERS;

export const ON_NUMBERS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
} satisfies Record<string, (a: number, b: number) => number | boolean>;
