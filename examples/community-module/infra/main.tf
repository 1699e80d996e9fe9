module "api" {
  source  = "terraform-aws-modules/lambda/aws"
  version = "~> 8.0"

  function_name = "api"
  runtime       = "python3.13"
  handler       = "app.handler"

  # The module reads a misspelt key as null: it is version_id, not version.
  create_package = false
  s3_existing_package = {
    bucket     = var.lambda_artifacts["api"].s3_bucket
    key        = var.lambda_artifacts["api"].s3_key
    version_id = var.lambda_artifacts["api"].s3_object_version
  }
}
