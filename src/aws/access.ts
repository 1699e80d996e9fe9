/** How to reach AWS. What is left out comes from the environment and the shared config files. */
export interface AwsAccess {
  region?: string | undefined;
  profile?: string | undefined;
  roleArn?: string | undefined;
  endpoint?: string | undefined;
}
