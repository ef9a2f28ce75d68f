GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: dist install-check build bench demo test race lint cross

build:
	CGO_ENABLED=0 go build -o bin/mrt ./cmd/mrt

demo: build
	bin/mrt submit conf/wordcount.toml --overwrite
	@echo "The commonest words:"
	@sort -k2,2nr -k1,1 out/wordcount/part-* | head -n 10

# For example: make bench BENCH="--size 100 --peers duckdb"
bench: build
	CGO_ENABLED=0 go build -o bin/mrt-bench ./cmd/mrt-bench
	bin/mrt-bench $(BENCH)

test:
	go test -timeout 30m ./...
	go test -tags purego ./runtime/internal/collect ./plugin-sdk
	@command -v chromium >/dev/null || echo "Skipped the browser tests of mrt report: chromium is not on PATH."

# The race detector needs a C compiler, which nothing else does.
race:
	go test -race -timeout 60m ./...

lint:
	go vet ./...
	go run $(GOLANGCI_LINT) run

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=amd64 go build ./...

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# For example: make dist VERSION=v1.0.0 PLATFORMS=linux/amd64
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name="mrt-$(VERSION)-$$os-$$arch"; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)" -o "dist/$$name/mrt" ./cmd/mrt; \
		cp -R README.md docs "dist/$$name"; \
		COPYFILE_DISABLE=1 tar -C dist -czf "dist/$$name.tar.gz" "$$name"; \
		rm -r "dist/$$name"; \
	done
	cd dist && $(SHA256SUM) *.tar.gz > SHA256SUMS

install-check:
	.ci/install-check
