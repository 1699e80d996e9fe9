resource "aws_iam_role" "shop" {
  name_prefix = "shop"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_lambda_function" "shop" {
  for_each = toset(["api", "worker"])

  function_name = "shop-${each.key}"
  role          = aws_iam_role.shop.arn
  runtime       = "python3.12"
  handler       = "app.handler"
  publish       = true

  s3_bucket         = var.lambda_artifacts[each.key].s3_bucket
  s3_key            = var.lambda_artifacts[each.key].s3_key
  s3_object_version = var.lambda_artifacts[each.key].s3_object_version
  filename          = var.lambda_artifacts[each.key].filename
  source_code_hash  = var.lambda_artifacts[each.key].source_code_hash
}

# Point triggers and callers at these. Terraform creates them, and only lambda-ship moves them.
resource "aws_lambda_alias" "live" {
  for_each = aws_lambda_function.shop

  name             = "live"
  function_name    = each.value.function_name
  function_version = each.value.version

  lifecycle {
    ignore_changes = [function_version, routing_config]
  }
}
