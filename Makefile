export PATH := $(CURDIR)/.tools/node/bin:$(CURDIR)/node_modules/.bin:$(PATH)
# Run through a shell, because make's own command lookup may not see the PATH above.
SHELL := /usr/bin/env bash

# Tests start Node some hundreds of times.
unit test: export NODE_COMPILE_CACHE := $(CURDIR)/node_modules/.cache/node
# The lab's API servers have more memory to spare than processor time.
test: export GOGC := 400

REPLICAS ?= 2
ENGINE ?= helm

.PHONY: bench dist faults test test-node unit demo up down lint format generate build tools

test: lint build
	vitest run

test-node: build
	@test/node/run.sh $(ONLY)

# Unlike those in a lab, these tests keep a core busy each.
unit: build
	FUZZ_PERCENT=$(or $(FUZZ_PERCENT),25) vitest run --project=unit --maxWorkers=100%

demo: build
	@node test/lab/demo.ts

up: build
	@node test/lab/cli.ts up --replicas='$(REPLICAS)' --reconcilers='$(or $(RECONCILERS),1)' --engine='$(ENGINE)' --helm-bin='$(HELM_BIN)' --tiller-bin='$(TILLER_BIN)'

down: node_modules/.installed
	@node test/lab/cli.ts down

bench: build
	@node test/bench/main.ts $(ONLY)

faults: build
	@node test/faults/main.ts

# From a fresh build, since tsc leaves the output of a source file that is gone.
dist: node_modules/.installed
	node scripts/generate.ts --check
	rm -rf dist release
	@tsc
	@scripts/dist.sh release $(IMAGE)

lint: node_modules/.installed
	oxlint --type-aware src test scripts
	biome check .
	node scripts/generate.ts --check

format: node_modules/.installed
	biome check --write .

generate: node_modules/.installed
	node scripts/generate.ts

build: node_modules/.installed
	@tsc

tools:
	@scripts/install-tools.sh

node_modules/.installed: package-lock.json | tools
	npm ci --ignore-scripts --loglevel=error
	@touch $@
