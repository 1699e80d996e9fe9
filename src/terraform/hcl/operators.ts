type NumericOperator = "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "%";
export type BinaryOperator = "||" | "&&" | "==" | "!=" | NumericOperator;

export const ON_NUMBERS: Readonly<Record<NumericOperator, (a: number, b: number) => number | boolean>> = {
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
