# ktrace-dump and the reader that it shares.

# Every inlined write may grow a buffer, and the analyzer would follow each choice for minutes.
$(foreach folder,ktrace-dump common/base common/read common/analysis common/export,tidy/tools/$(folder)/%): \
	HOST_CPPFLAGS += -Xclang -analyzer-config -Xclang max-nodes=20000

# The chart's page is built in.
$(addsuffix /tools/common/export/chart_html.o,$(BUILD)/host $(BUILD)/sanitized): \
	tools/common/export/chart.html $(wildcard tools/common/export/*.js)

.PHONY: picture
picture: all ## Redraw docs/boot.svg from a real boot
	$(BUILD)/bin/ktrace-ctl boot --arch $(ARCH) --smp 4 --append ktrace.grpmask=0xFFF \
		--run 'pingpong 20' --run 'contend 20' -o $(BUILD)/picture.ktrace
	$(BUILD)/bin/ktrace-dump chart -o docs/boot.svg $(BUILD)/picture.ktrace
