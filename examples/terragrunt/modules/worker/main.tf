variable "name" {
  type = string
}

data "aws_iam_policy_document" "assume" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["lambda.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "worker" {
  name               = var.name
  assume_role_policy = data.aws_iam_policy_document.assume.json
}

resource "aws_lambda_function" "worker" {
  function_name = var.name
  role          = aws_iam_role.worker.arn
  runtime       = "python3.13"
  handler       = "app.handler"

  s3_bucket         = var.lambda_artifacts["worker"].s3_bucket
  s3_key            = var.lambda_artifacts["worker"].s3_key
  s3_object_version = var.lambda_artifacts["worker"].s3_object_version
  source_code_hash  = var.lambda_artifacts["worker"].source_code_hash
}
