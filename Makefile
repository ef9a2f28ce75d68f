GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build bench demo test race lint cross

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

# The race detector needs a C compiler, which nothing else does.
race:
	go test -race -timeout 60m ./...

lint:
	go vet ./...
	go run $(GOLANGCI_LINT) run

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=amd64 go build ./...
