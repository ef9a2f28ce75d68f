# mrt builds plugins with -trimpath and the user's CGO_ENABLED. Go shares compiled packages only between
# builds that agree on both, so every go command here does the same, also those that tests and the linter run.
export GOFLAGS := $(strip $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath)

# Go's cache of test results does not see the source of the programs that a test builds, hence -count.
# Many tests wait for a timeout, so more run at once than a small machine has cores. "make lint" runs vet.
GO_TEST := go test -count=1 -parallel=5 -timeout=20m -vet=off

# Without this, linking the test binaries and their plugins again would take a quarter of each run.
LINK_CACHE := -toolexec "'$(CURDIR)/.ci/link-cache/toolexec'" -exec "'$(CURDIR)/.ci/link-cache/run-test'"

# Packages start in the order given, so the longest go first. More run at once than there are cores, to fill their waits.
TEST_PACKAGES := -p=$(shell expr $$(getconf _NPROCESSORS_ONLN) + 2) ./cmd/mrt ./runtime/job ./cmd/mrt-bench ./...

# These are tested a second time, with portable Go in place of their assembly.
ASSEMBLY_PACKAGES := ./runtime/internal/collect ./runtime/internal/gunzip ./runtime/internal/snappy ./plugin-sdk ./internal/jsonscan ./internal/textscan

# The tests make and sync very many small files, so they keep them in memory if there is room, and programs can run there.
# "make race" runs the same tests on a disk.
TMPDIR_IN_MEMORY = $(shell df -Pk /dev/shm 2>/dev/null | awk '$$4 + 0 > 4000000' | grep -q . && ! grep -q ' /dev/shm .*noexec' /proc/mounts && echo /dev/shm)

GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT ?= $(if $(shell command -v golangci-lint),golangci-lint,go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION))

# A profile of the benchmark guides the compiler. Packages are compiled again for that, which PGO=off spares.
PGO ?= cmd/mrt/cpu.pgo

.PHONY: dist install-check build profile bench demo test test-s3 test-s3-seaweedfs test-s3-minio test-kubernetes test-slurm race lint cross

build:
	go build -pgo=$(PGO) -o bin/mrt ./cmd/mrt

demo: build
	bin/mrt submit conf/wordcount.toml --overwrite
	@echo "The commonest words:"
	@sort -k2,2nr -k1,1 out/wordcount/part-* | head -n 10

# For example: make bench BENCH="--size 100 --peers duckdb"
bench: build
	go build -o bin/mrt-bench ./cmd/mrt-bench
	bin/mrt-bench $(BENCH)

# Renews that profile, which a change to the hot loops outdates. It needs DuckDB.
BENCH_DATA ?= .bench
profile:
	rm -rf "$(BENCH_DATA)/profiles"
	$(MAKE) bench PGO=off BENCH='--suite peers,public --peers duckdb --size 300 --runs 1 --data "$(BENCH_DATA)" --profile profiles'
	go tool pprof -proto bin/mrt "$(BENCH_DATA)"/profiles/*/host.pprof > cmd/mrt/cpu.pgo

# Thousands of short processes would otherwise spend a sixth of their time on collecting garbage from small heaps.
test: export GOGC ?= 400
# A static program starts sooner, and the release archives have no cgo either.
test: export CGO_ENABLED ?= 0
test: export TMPDIR := $(or $(TMPDIR),$(TMPDIR_IN_MEMORY),/tmp)
test:
	$(GO_TEST) $(LINK_CACHE) -tags purego $(ASSEMBLY_PACKAGES) & portable=$$!; \
	$(GO_TEST) $(LINK_CACHE) -short $(TEST_PACKAGES); status=$$?; \
	wait $$portable && exit $$status
	@[ -n "$$MRT_TEST_S3" ] || echo "Skipped the tests of S3: make test-s3 runs them, with SeaweedFS's weed and minio on PATH."
	@command -v chromium >/dev/null || echo "Skipped the browser tests of mrt report: chromium is not on PATH."
	@command -v "$${DUCKDB:-duckdb}" >/dev/null && "$${PYTHON:-python3}" -c 'import pyarrow, polars' 2>/dev/null || \
		echo "Skipped some tests of Parquet: they need DuckDB as \$$DUCKDB, and pyarrow and polars in \$$PYTHON."

# The race detector has no other way to the code that reads ahead.
test-s3: test-s3-seaweedfs test-s3-minio

test-s3-seaweedfs test-s3-minio: test-s3-%:
	GORACE="atexit_sleep_ms=0 $$GORACE" .ci/with-s3 $* $(GO_TEST) -race -run TestS3 ./cmd/mrt ./runtime/internal/blob/...
	.ci/with-s3 $* $(GO_TEST) -run TestS3 ./compat

test-kubernetes:
	.ci/with-kubernetes .ci/with-s3 $(GO_TEST) -tags kubernetes -run TestKubernetes ./cmd/mrt

test-slurm:
	.ci/with-slurm $(GO_TEST) -tags slurm -run TestSlurm ./cmd/mrt

# The race detector needs a C compiler, which nothing else does. By default it sleeps a second at each exit.
race:
	GORACE="atexit_sleep_ms=0 $$GORACE" $(GO_TEST) -race $(TEST_PACKAGES)

lint:
	go vet -tags slurm,kubernetes ./...
	$(GOLANGCI_LINT) run

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=amd64 go build ./...

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
# An archive has the manual and all that it links to.
ARCHIVED := README.md CHANGELOG.md CONTRIBUTING.md docs conf jobs

# For example: make dist VERSION=v1.0.0 PLATFORMS=linux/amd64
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name="mrt-$(VERSION)-$$os-$$arch"; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -pgo=$(PGO) -ldflags "-s -w -X main.version=$(VERSION)" -o "dist/$$name/mrt" ./cmd/mrt; \
		cp -R $(ARCHIVED) "dist/$$name"; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch .ci/copy-licences ./cmd/mrt "dist/$$name/licences"; \
		COPYFILE_DISABLE=1 tar -C dist -czf "dist/$$name.tar.gz" "$$name"; \
		rm -r "dist/$$name"; \
	done
	cd dist && $(SHA256SUM) *.tar.gz > SHA256SUMS

install-check:
	.ci/install-check
