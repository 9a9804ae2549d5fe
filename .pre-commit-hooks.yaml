- id: eos-lint
  name: eos lint
  description: Checks that Kafka producers are really idempotent.
  # Settings pass between files, and versions come from the build, so the whole project is judged when one changes.
  entry: eos lint --allow no-kafka-client
  language: rust
  pass_filenames: false
  files: '(\.(java|kts?|py|go|[cm]?[jt]sx?|properties|ya?ml|json|conf|config|cfg|ini|env|sql|gradle|toml)|pom\.xml|go\.mod|requirements\.txt)$'
