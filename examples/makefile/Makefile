# `make deploy`, from the folder that holds lambda-ship.yaml.
TERRAFORM ?= terraform -chdir=infra

.PHONY: plan apply deploy
.NOTPARALLEL:

plan:
	lambda-ship build
	lambda-ship test
	$(TERRAFORM) init -input=false
	$(TERRAFORM) plan -input=false -out=tfplan
	lambda-ship check infra/tfplan

apply:
	$(TERRAFORM) apply -input=false tfplan
	lambda-ship verify

deploy: plan apply
