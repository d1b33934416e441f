# Under this name, ktrace-ctl takes the command line of Perfetto's tracebox.

tools: $(BUILD)/bin/tracebox
$(BUILD)/bin/tracebox: | $(BUILD)/bin/ktrace-ctl
	$(call step,LN)
	$(Q)ln -sf ktrace-ctl $@
