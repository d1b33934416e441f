# The chart: its page is built into ktrace-dump, and the README shows its picture of a boot.

$(addsuffix /tools/ktrace-dump/chart_html.o,$(BUILD)/host $(BUILD)/sanitized): \
	tools/ktrace-dump/chart.html

.PHONY: picture
picture: all ## Redraw docs/boot.svg from a real boot
	$(BUILD)/bin/ktrace-ctl boot --arch $(ARCH) --smp 4 --append ktrace.grpmask=0xFFF \
		--run 'pingpong 20' --run 'contend 20' -o $(BUILD)/picture.ktrace
	$(BUILD)/bin/ktrace-dump chart -o docs/boot.svg $(BUILD)/picture.ktrace
