version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - dupl
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - sloglint
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    dupl:
      threshold: 200
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      context-background: false # cleanups run after t.Context has ended
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [revive]
        text: "^(unused-parameter|package-comments):"
      # Outside the public packages a name may speak for itself.
      - linters: [revive]
        path: internal/
        text: "^exported:"
      - linters: [dupl, gocognit]
        path: _test\.go

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/whypending/whypending]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
