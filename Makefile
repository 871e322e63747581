GO ?= go
GOLANGCI_LINT = $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

.PHONY: build test race lint generate bench bench-gate soak stress fuzz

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
	cd e2e/sdk && $(GOLANGCI_LINT) run ./...
	$(GO) vet ./...
	cd bench && $(GO) vet ./...
	cd e2e/sdk && $(GO) vet ./...

generate:
	$(GO) generate ./...

bench:
	cd bench && $(GO) run . $(BENCHFLAGS)

bench-gate:
	cd bench && $(GO) run ./gate $(GATEFLAGS)

SOAKTIME ?= 10m
soak:
	$(GO) test -count=1 -v -timeout 0 ./e2e/soak -duration $(SOAKTIME)

stress:
	$(GO) test -count=1 -v ./e2e/stress -full

# Go fuzzes one target at a time. It lists a package's targets above the package's name.
FUZZTIME ?= 5m
fuzz:
	@listing=$$($(GO) test -list '^Fuzz' ./...) || { echo "$$listing"; exit 1; }; \
	echo "$$listing" | awk '/^Fuzz/ { names[n++] = $$1 } /^ok/ { for (i = 0; i < n; i++) print $$2, names[i]; n = 0 }' | \
	while read -r package target; do \
		echo "$$package $$target"; \
		$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $(FUZZFLAGS) $$package || exit 1; \
	done
