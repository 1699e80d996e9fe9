import { isDeepStrictEqual } from "node:util";
import { derivedFrom, Hidden, hiddenIn, type Value } from "./value.ts";

/** Loosest first. */
export const BINARY_OPERATORS = [["||"], ["&&"], ["==", "!="], ["<", "<=", ">", ">="], ["+", "-"], ["*", "/", "%"]];

const ON_NUMBERS: Readonly<Record<string, (a: number, b: number) => Value>> = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

/** A variable that was set on the command line may be the string "true". */
export function isTrue(value: Value): boolean {
  return value === true || value === "true";
}

export function applyUnary(operator: string, operand: Value): Value {
  if (operand === undefined || operand instanceof Hidden) return operand;
  return operator === "!" ? !isTrue(operand) : -Number(operand);
}

export function applyBinary(operator: string, left: Value, right: Value): Value {
  const operands = [left, right];
  const present = operands.filter((operand) => operand !== undefined && !(operand instanceof Hidden));
  if (operator === "||" && present.some(isTrue)) return true;
  if (operator === "&&" && !present.every(isTrue)) return false;
  if (operands.includes(undefined)) return undefined;
  if (present.length < 2) return derivedFrom(left, right);
  if (operator === "||" || operator === "&&") return operator === "&&";
  if (operator === "==" || operator === "!=") {
    // A list of unknown values is known not to be null.
    if (operands.includes(null)) return (left === right) === (operator === "==");
    if (hiddenIn(operands).length > 0) return derivedFrom(left, right);
    const isEqual = typeof left === "object" ? isDeepStrictEqual(left, right) : String(left) === String(right);
    return isEqual === (operator === "==");
  }
  return ON_NUMBERS[operator]?.(Number(left), Number(right));
}
