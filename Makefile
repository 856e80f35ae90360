GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)

.PHONY: build run test lint gen gen-check load bench-db

build:
	go build -o bin/lamina ./cmd/lamina

# exec, so that a signal for make's child reaches the cluster.
run: build
	exec bin/lamina dev $(ARGS)

test:
	go test -race ./...

lint: $(GOLANGCI_LINT)
	go vet ./...
	GOOS=darwin go vet ./cmd/...
	GOOS=windows go vet ./cmd/...
	$(GOLANGCI_LINT) run

gen:
	go run ./internal/cmd/gen

gen-check:
	go run ./internal/cmd/gen --check

load: build
	go run ./internal/cmd/load $(ARGS)

bench-db:
	go test ./layers/db -run '^$$' -bench . -benchtime 10s

# Built on its own, so that its dependencies stay out of go.mod.
$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv .tools/golangci-lint $@
