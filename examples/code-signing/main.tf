variable "signing_profile" {
  description = "The name of a signing profile for the platform AWSLambda-SHA384-ECDSA."
  type        = string
}

variable "code_signing_config_arn" {
  description = "A code signing config that trusts that profile."
  type        = string
}

resource "aws_signer_signing_job" "api" {
  profile_name = var.signing_profile

  source {
    s3 {
      bucket  = var.lambda_artifacts["api"].s3_bucket
      key     = var.lambda_artifacts["api"].s3_key
      version = var.lambda_artifacts["api"].s3_object_version
    }
  }

  destination {
    s3 {
      bucket = var.lambda_artifacts["api"].s3_bucket
      prefix = "signed/api/"
    }
  }
}

# Each job writes a new key, which triggers the update. Set no code_sha256: signed code has another hash.
resource "aws_lambda_function" "api" {
  function_name           = "signed-api"
  role                    = aws_iam_role.api.arn
  runtime                 = "python3.12"
  handler                 = "app.handler"
  code_signing_config_arn = var.code_signing_config_arn
  s3_bucket               = aws_signer_signing_job.api.signed_object[0].s3[0].bucket
  s3_key                  = aws_signer_signing_job.api.signed_object[0].s3[0].key
}

resource "aws_iam_role" "api" {
  name_prefix = "signed-api"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}
