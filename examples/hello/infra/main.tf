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

resource "aws_iam_role" "hello" {
  name_prefix = "hello"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_lambda_function" "hello" {
  function_name = "hello"
  role          = aws_iam_role.hello.arn
  runtime       = "python3.13"
  handler       = "app.handler"

  # The same five lines serve the local store and S3.
  s3_bucket         = var.lambda_artifacts["hello"].s3_bucket
  s3_key            = var.lambda_artifacts["hello"].s3_key
  s3_object_version = var.lambda_artifacts["hello"].s3_object_version
  filename          = var.lambda_artifacts["hello"].filename
  source_code_hash  = var.lambda_artifacts["hello"].source_code_hash
}
