variable "lambda_artifacts" {
  description = "The code of each function, written by lambda-ship build."
  type = map(object({
    s3_bucket         = string
    s3_key            = string
    s3_object_version = string
    source_code_hash  = string
    filename          = string
    image_uri         = string
  }))
}

# Fails a plan after a forgotten lambda-ship build. To turn it off, set guard: false in lambda-ship.yaml.
variable "lambda_ship_guard_program" {
  description = "Set by lambda-ship build, in a file that git ignores. Without that file, there is no guard."
  type        = list(string)
  default     = []
}

data "external" "lambda_ship" {
  count = length(var.lambda_ship_guard_program) > 0 ? 1 : 0

  program = var.lambda_ship_guard_program
  query   = { artifacts = jsonencode(var.lambda_artifacts), workspace = terraform.workspace }

  lifecycle {
    postcondition {
      condition     = !can(self.result.stale)
      error_message = try(self.result.stale, "The build is current.")
    }
  }
}
