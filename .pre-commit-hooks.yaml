- id: bothways
  name: bothways
  description: Finds the slips in C that compile
  entry: bothways check
  language: rust
  types: [c]
  # One process reads the whole change, so that it can see code move between files.
  require_serial: true
  # Comments do not fail the hook, and would otherwise be hidden.
  verbose: true
