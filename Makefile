PYTHON ?= python3
PORT ?= 8443
IMAGE ?= trainguard:0.3.0
BUILDER ?= docker
KUBECTL ?= kubectl
# What `make deploy` applies: base, or one or more of manifests/overlays/*. Left empty, it is what the cluster has.
OVERLAY ?=

BIN := .venv/bin
# More processes than two cores, since many tests wait for a cluster.
PYTEST = $(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder $(PYTEST_ARGS)
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

.PHONY: run demo certs test test-full lint bench docs manifests image deploy rehearsal tools

run: .venv/installed certs/tls.crt
	@echo "In another terminal, try:"
	@echo "  curl --cacert certs/ca.crt https://localhost:$(PORT)/validate -d @examples/node-container.review.json"
	@exec $(BIN)/trainguard serve --port $(PORT) --cert-dir certs --drain-seconds 0

demo: .venv/dev-installed tools
	@exec $(BIN)/python -m demo

certs: .venv/installed
	$(BIN)/trainguard certs --cert-dir certs

test: lint tools
	$(PYTEST)

test-full: lint tools
	TRAINGUARD_TEST_FULL=1 $(PYTEST)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/dev-installed tools
	$(BIN)/python -m benchmarks $(BENCH)

docs: .venv/dev-installed
	$(BIN)/python -m tests.support.rule_pages
	$(BIN)/trainguard rules --markdown > docs/rules.md
	$(BIN)/trainguard config --schema > docs/config.schema.json
	$(BIN)/python scripts/chart_schema.py > manifests/helm/trainguard/values.schema.json
	for manifest in examples/*.yaml; do $(BIN)/trainguard review $$manifest > $${manifest%.yaml}.review.json; done

# The chart is the source of what kustomize applies.
manifests: .venv/installed tools
	PATH="$${KUBEBUILDER_ASSETS:-$(CURDIR)/.tools/bin}:$$PATH" $(BIN)/python scripts/render_manifests.py manifests

image:
	$(BUILDER) build $(BUILD_ARGS) -t $(IMAGE) .

deploy:
	@test "$(origin IMAGE)" != file || { echo "Set IMAGE to an image that you have pushed."; exit 2; }
	@KUBECTL='$(KUBECTL)' sh manifests/deploy.sh '$(IMAGE)' $(OVERLAY)

rehearsal:
	@KUBECTL='$(KUBECTL)' sh manifests/rehearsal.sh

# Without these the cluster tests skip, so a failure here is not fatal.
tools:
	@test -n "$$KUBEBUILDER_ASSETS" -o -x .tools/bin/kube-apiserver -o -z "$(CONDA)" || \
		$(CONDA) create -y -q -p "$(CURDIR)/.tools" --override-channels -c conda-forge \
		kubernetes-server=1.34 kubernetes-client=1.34 etcd kubernetes-helm || true

certs/tls.crt: | .venv/installed
	$(BIN)/trainguard certs --cert-dir certs

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.txt -e .
	@# pip compiles all but an editable install, and `check` takes twice as long to start without.
	@$(BIN)/python -m compileall -q app
	@touch $@

.venv/dev-installed: .venv/installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	@touch $@
