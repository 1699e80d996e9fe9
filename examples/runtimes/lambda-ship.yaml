# A function each for Node, Maven, Gradle, .NET, Rust and Ruby. With only one of the tools: lambda-ship inspect maven
terraform:
  dir: infra

packages:
  node:
    source: node
    runtime: nodejs22.x
    handler: index.handler
    build: node

  maven:
    source: maven/greeter
    runtime: java17
    handler: com.example.Greeter::handle
    build: maven

  gradle:
    source: gradle
    runtime: java21
    handler: com.example.Greeter::handle
    build:
      use: command
      run: gradle --no-daemon build -x test # or ./gradlew
      output: build/distributions/function.zip
      inputs: []

  dotnet:
    source: dotnet
    runtime: dotnet8
    handler: Greeter::Greeter.Function::Handle
    build:
      use: command
      # The last two properties keep the checkout's path and the commit out of the assembly.
      run: >-
        dotnet publish Greeter.csproj -c Release -r linux-x64 --self-contained false -o bin/lambda
        -p:GenerateRuntimeConfigurationFiles=true -p:PathMap="$(pwd -P)=/src" -p:EnableSourceControlManagerQueries=false
      output: bin/lambda
      inputs: [] # each ProjectReference, and any Directory.Build.props or global.json above

  rust:
    source: rust
    runtime: provided.al2023
    build:
      use: command
      run: cargo build --release --locked --target x86_64-unknown-linux-gnu
      output: target/x86_64-unknown-linux-gnu/release/bootstrap
      inputs: []

  ruby:
    source: ruby
    runtime: ruby3.3
    handler: app.handler
    build:
      use: command
      run: rm -rf vendor/bundle && bundle install
      output: .
      inputs: []
      env: { BUNDLE_PATH: vendor/bundle, BUNDLE_WITHOUT: "development:test", BUNDLE_FROZEN: "true" }
    # Copies of the gems, and logs that hold the checkout's path.
    exclude: [/vendor/cache/, /vendor/bundle/ruby/*/cache/, gem_make.out, mkmf.log]
