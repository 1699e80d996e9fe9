# Terragrunt copies this folder into its cache, so Terraform loads
# lambda-ship.auto.tfvars.json by itself and inputs need not name it.
terraform {
  source = "../../modules//worker"
}

inputs = {
  name = "prod-worker"
}
