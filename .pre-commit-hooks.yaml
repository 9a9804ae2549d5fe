- id: eos-lint
  name: eos lint
  description: Checks that Kafka producers are really idempotent.
  # Files layer and versions come from the build, so the whole project is judged when one of them changes.
  entry: eos lint . --allow no-kafka-client
  language: rust
  pass_filenames: false
  files: '(\.(properties|ya?ml|json|conf|config|cfg|env|sql|gradle|kts)|pom\.xml|libs\.versions\.toml)$'
