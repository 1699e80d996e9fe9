// Its own module, so that the bundler keeps this one provider and loads STS only for those who set roleArn.
export { fromTemporaryCredentials as assumeRole } from "@aws-sdk/credential-providers";
