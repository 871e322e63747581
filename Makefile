GO ?= go
GOLANGCI_LINT = $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

.PHONY: build test race lint generate bench bench-gate

build:
	$(GO) build -o bin/sluice ./cmd/sluice

# The end-to-end tests build the binary, which Go's test cache cannot see.
test:
	$(GO) test -count=1 $(TESTFLAGS) ./...

race:
	$(GO) test -count=1 -race ./...

lint:
	$(GOLANGCI_LINT) run ./...
	cd bench && $(GOLANGCI_LINT) run ./...
	$(GO) vet ./...
	cd bench && $(GO) vet ./...

generate:
	$(GO) generate ./...

bench:
	cd bench && $(GO) run . $(BENCHFLAGS)

bench-gate:
	cd bench && $(GO) run ./gate $(GATEFLAGS)
