PYTHON ?= python3
PORT ?= 8443
IMAGE ?= trainguard:0.1.0
BUILDER ?= docker
KUBECTL ?= kubectl
# What `make deploy` applies: base, or overlays/audit, overlays/cert-manager or overlays/monitoring.
OVERLAY ?= base

BIN := .venv/bin
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

.PHONY: run certs test lint bench docs image deploy tools

run: .venv/installed certs/tls.crt
	@echo "In another terminal, try:"
	@echo "  curl --cacert certs/ca.crt https://localhost:$(PORT)/validate -d @examples/node-container.review.json"
	@exec $(BIN)/trainguard serve --port $(PORT) --cert-dir certs --drain-seconds 0

certs: .venv/installed
	$(BIN)/trainguard certs --cert-dir certs

test: lint tools
	$(BIN)/pytest $(PYTEST_ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/dev-installed tools
	$(BIN)/python -m benchmarks $(BENCH)

docs: .venv/installed
	$(BIN)/trainguard rules --markdown > docs/rules.md
	for manifest in examples/*.yaml; do $(BIN)/trainguard review $$manifest > $${manifest%.yaml}.review.json; done

image:
	$(BUILDER) build $(BUILD_ARGS) -t $(IMAGE) .

deploy:
	@test "$(origin IMAGE)" != file || { echo "Set IMAGE to an image that you have pushed."; exit 2; }
	@mkdir -p build/deploy
	@printf '%s\n' 'resources: [../../manifests/$(OVERLAY)]' 'patches:' '- target: {kind: Deployment}' \
		'  patch: |' '    - {op: replace, path: /spec/template/spec/containers/0/image, value: "$(IMAGE)"}' \
		> build/deploy/kustomization.yaml
	$(KUBECTL) apply -k build/deploy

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
	@touch $@

.venv/dev-installed: .venv/installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	@touch $@
