# The page's modules become one script, so they are listed with each after those that it imports.
HTML_MODULES := $(addprefix cli/html/page/,format.js dom.js unpack.js row.js model.js replay.js \
	paint.js overlays.js panel.js describe.js timeline.js gestures.js steps.js summary.js list.js \
	findings.js changes.js table.js flame.js lines.js lateness.js job.js main.js)
HTML_SCRIPT := $(BUILD)/obj/page.js
HTML_OBJECTS := $(call objects,cli/html/html.c) $(call sanitized_objects,cli/html/html.c)

$(HTML_SCRIPT): $(HTML_MODULES) cli/html/build.mk
	@mkdir -p $(@D)
	@$(call say,JS,$@)
	sed -e '/^import .*;$$/d' -e 's/^export //' $(HTML_MODULES) >$@

$(HTML_OBJECTS): $(HTML_SCRIPT) cli/html/page/page.html cli/html/page/page.css
$(HTML_OBJECTS): PROJECT_CFLAGS += -DTC_PAGE_SCRIPT='"$(HTML_SCRIPT)"'

# Debian's eslint finds its modules by NODE_PATH even under another Node.js.
# Its default format needs a module that the package only recommends.
.PHONY: lint-page
LINT_NEEDS += $(if $(FILES),$(if $(filter cli cli/ cli/html%,$(FILES)),lint-page),lint-page)
lint-page:
	if command -v eslint >/dev/null && command -v tidy >/dev/null; then \
		NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 cli/html/page && \
		tidy -quiet -errors cli/html/page/page.html && echo "lint: passed: eslint, tidy"; \
	else \
		echo "lint: eslint or tidy is not installed; 'scripts/deps.sh install page' gets them"; \
		[ -n "$(findstring --tolerant,$(LINT_OPTIONS))" ]; \
	fi
