- id: sfnwhy
  name: sfnwhy check
  description: Find what AWS would reject, and routes that fail, in Step Functions definitions
  entry: sfnwhy check --strict --changed
  language: rust
  files: \.(jsonc?|ya?ml|asl|template|tf|tftpl|tpl|tmpl)$
  require_serial: true
- id: sfnwhy-installed
  name: sfnwhy check
  description: The same, with the sfnwhy that is on the PATH
  entry: sfnwhy check --strict --changed
  language: system
  files: \.(jsonc?|ya?ml|asl|template|tf|tftpl|tpl|tmpl)$
  require_serial: true
