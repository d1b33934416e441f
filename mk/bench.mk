.PHONY: bench bench-peers
bench: ## Measure every figure of docs/performance.md, as name<TAB>value lines
	@scripts/need-packages.sh build bench >&2
	@$(MAKE) -j$(shell nproc) all >&2
	@set -e; for bench in tests/bench/bench_*.py; do \
		KTRACE_BUILD=$(abspath $(BUILD)) python3 $$bench; \
	done

bench-peers: ## Measure ktrace beside ftrace, barectf and LTTng-UST (Debian on x86_64)
	@scripts/need-packages.sh build bench peers
	@$(MAKE) -j$(shell nproc) all >&2
	@KTRACE_BUILD=$(abspath $(BUILD)) python3 tests/bench/peers.py
