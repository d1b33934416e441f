.PHONY: bench-peers
bench-peers: ## Measure ktrace beside ftrace, barectf and LTTng-UST (Debian on x86_64)
	@scripts/need-packages.sh build bench peers
	@$(MAKE) -j$(shell nproc) all >&2
	@KTRACE_BUILD=$(abspath $(BUILD)) python3 tests/bench/peers.py
