GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)

NODE_MODULES := node_modules/.package-lock.json

# The tests of features, which run a second time on four shards.
FEATURES := ^Test(Accounts|OldConnectionRemovesNew|FullServer|Game|HalfATrade|Chat|Party|Friends|Social|Block|KeptWhispers|Resend|Moves|Panic|StopAmidWrites)$$

# Lint runs vet.
RACE := go test -race -vet=off

.PHONY: build run test test-clusters test-packages test-shards test-ts test-outside lint lint-ts lint-go cross gen gen-check manual fixtures load chaos bench bench-db dist check-install

build:
	go build -o bin/lamina ./cmd/lamina

# exec, so that a signal for make's child reaches the cluster.
run: build
	exec bin/lamina dev --robots 12 $(ARGS)

# One part at a time: on two cores, clusters that run side by side starve one another.
test: build $(NODE_MODULES)
	go build -race ./...
	$(MAKE) -k -j1 test-ts test-clusters test-shards test-packages test-outside

test-clusters: $(NODE_MODULES)
	$(RACE) -timeout 20m -p 1 $$(go list ./e2e/... | grep -Ev '/(chaos|studio)$$')

test-shards:
	CLUSTERTEST_SHARDS=4 $(RACE) -run '$(FEATURES)' ./e2e
	CLUSTERTEST_SHARDS=4 $(RACE) -p 1 ./e2e/world ./e2e/rooms

test-packages: $(NODE_MODULES)
	$(RACE) -p 2 $$(go list ./... | grep -Ev '/e2e|/compat$$')
	go test -C bench/peers -race -vet=off ./internal/... ./cmd/bench

test-ts: build $(NODE_MODULES)
	npm test -w client/ts

# These read the tree through other programs, which Go's cache of results does not see.
test-outside: $(NODE_MODULES)
	go test -vet=off -count 1 -p 1 ./internal/compat ./e2e/studio ./e2e/chaos

lint: lint-ts lint-go

lint-ts: $(NODE_MODULES)
	npm run -s lint --workspaces

lint-go: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run
	go vet -C bench/peers ./...
	cd bench/peers && ../../$(GOLANGCI_LINT) run

# Apart from lint, as it compiles every dependency twice more.
cross:
	GOOS=darwin go vet ./cmd/...
	GOOS=windows go vet ./cmd/...

gen: $(NODE_MODULES)
	go run ./internal/tools/gen $(ARGS)
	npm run -s build --workspaces

gen-check: $(NODE_MODULES)
	go run ./internal/tools/gen --check
	npm run -s build -w client/ts
	npm run -s check -w game/web -w center/internal/admin/web

# Rewrites the pages of the manual that tests generate.
manual:
	LAMINA_TEST_REWRITE_MANUAL=1 go test -count 1 -run '^TestManualIsCurrent$$' ./internal/base/settings ./migrations ./cli ./e2e

# Records what the newest release promises; see docs/reference/compatibility.md.
fixtures:
	go test ./internal/compat -count 1 -record

load: build
	go run ./bench/load $(ARGS)

chaos: build
	exec bin/lamina chaos $(ARGS)

# QUICK=1 runs only the CPU rows, briefly. JSON=FILE saves the figures, and CHART=1
# redraws the manual's chart. If Pitaya does not build, the rest runs without it.
bench: build
	go build -C bench/peers -o ../../bin/peers/ ./cmd/...
	-go build -C bench/peers/pitaya -o ../../../bin/peers/ .
	bin/peers/bench $(if $(filter-out 0,$(QUICK)),--quick) $(if $(JSON),--json '$(JSON)') \
		$(if $(filter-out 0,$(CHART)),--chart docs/images/bench.svg) $(ARGS)

bench-db:
	go test ./layers/db -run '^$$' -bench . -benchtime 10s

# VERSION=v1.2.0 names the release, in place of the commit's tag.
dist:
	go run ./internal/tools/dist $(if $(VERSION),--version '$(VERSION)') $(ARGS)

# Not in CI: it compiles everything afresh, and must not run as root.
check-install:
	internal/tools/dist/check-install.sh $(ARGS)

$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts

# Built on its own, so that its dependencies stay out of go.mod.
$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv .tools/golangci-lint $@
