# The infrastructure's repository. It needs no lambda-ship, and owns everything but the code.

variable "stack" {
  type = string
}

# What `lambda-ship deploy` last deployed.
data "aws_s3_object" "lambda_artifacts" {
  bucket = "acme-artifacts"
  key    = "shop/_meta/v1/current/${var.stack}.json"
}

locals {
  lambda_artifacts = jsondecode(data.aws_s3_object.lambda_artifacts.body).lambda_artifacts
}

resource "aws_iam_role" "shop" {
  name_prefix = "shop"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_lambda_function" "shop" {
  for_each = toset(["api", "worker"])

  function_name = "shop-${each.key}-${var.stack}"
  role          = aws_iam_role.shop.arn
  runtime       = "python3.12"
  handler       = "app.handler"
  timeout       = 10
  publish       = each.key == "api"

  # A new or replaced function starts with this code. After that, only `deploy` changes it.
  s3_bucket         = local.lambda_artifacts[each.key].s3_bucket
  s3_key            = local.lambda_artifacts[each.key].s3_key
  s3_object_version = local.lambda_artifacts[each.key].s3_object_version
  source_code_hash  = local.lambda_artifacts[each.key].source_code_hash

  lifecycle {
    ignore_changes = [filename, s3_bucket, s3_key, s3_object_version, source_code_hash]
  }
}

# Point callers at this. Terraform creates it, and only `deploy` moves it.
resource "aws_lambda_alias" "live" {
  name             = "live"
  function_name    = aws_lambda_function.shop["api"].function_name
  function_version = aws_lambda_function.shop["api"].version

  lifecycle {
    ignore_changes = [function_version, routing_config]
    # Lambda deletes a function's aliases with it.
    replace_triggered_by = [aws_lambda_function.shop["api"].arn]
  }
}
