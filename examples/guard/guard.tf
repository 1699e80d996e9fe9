# A stricter guard than the one that init writes: see docs/reference/terraform.md. Copied into the
# root module, it fails a plan whose var.lambda_artifacts is not what the sources would build.

variable "lambda_ship_guard" {
  description = "Set it to false where lambda-ship or the sources are not at hand, and to destroy."
  type        = bool
  default     = true
}

data "external" "lambda_ship_guard" {
  count = var.lambda_ship_guard ? 1 : 0

  # With stacks, add "--stack" and the stack's name, or set LAMBDA_SHIP_STACK.
  program = ["lambda-ship", "check", "--guard"]
  query   = { artifacts = jsonencode(var.lambda_artifacts) }
}
