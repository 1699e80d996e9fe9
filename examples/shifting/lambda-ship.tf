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
