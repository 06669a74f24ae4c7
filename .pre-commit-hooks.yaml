- id: helm-tenancy-check
  name: helm-tenancy check
  description: Finds Helm release names that collide.
  language: script
  entry: scripts/pre-commit-hook.sh
  # A collision is between two files, and only one of them may have changed.
  pass_filenames: false
  files: (\.(ya?ml|json|env|gotmpl|tm?pl|tf|tofu|toml)|(^|/)(Kustomization|[Hh]elmfile|Tiltfile))$
