variable "lambda_artifacts" {
  description = "Written by lambda-ship build."
  type = map(object({
    s3_bucket         = optional(string)
    s3_key            = optional(string)
    s3_object_version = optional(string)
    source_code_hash  = optional(string)
    filename          = optional(string)
    image_uri         = optional(string)
  }))
}

locals {
  functions = {
    node   = { runtime = "nodejs22.x", handler = "index.handler" }
    maven  = { runtime = "java17", handler = "com.example.Greeter::handle" }
    gradle = { runtime = "java21", handler = "com.example.Greeter::handle" }
    dotnet = { runtime = "dotnet8", handler = "Greeter::Greeter.Function::Handle" }
    rust   = { runtime = "provided.al2023", handler = "bootstrap" }
    ruby   = { runtime = "ruby3.3", handler = "app.handler" }
  }
}

resource "aws_iam_role" "example" {
  name_prefix = "example"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_lambda_function" "each" {
  for_each = local.functions

  function_name = "example-${each.key}"
  role          = aws_iam_role.example.arn
  runtime       = each.value.runtime
  handler       = each.value.handler

  s3_bucket         = var.lambda_artifacts[each.key].s3_bucket
  s3_key            = var.lambda_artifacts[each.key].s3_key
  s3_object_version = var.lambda_artifacts[each.key].s3_object_version
  filename          = var.lambda_artifacts[each.key].filename
  source_code_hash  = var.lambda_artifacts[each.key].source_code_hash
}
