# The command finds the library in ../lib, so the layout under PREFIX is fixed, and can be moved.
PREFIX ?= /usr/local
# BUNDLE=1 adds copies of the libraries that tracecp uses. Unpacked ones are found in no other way.
BUNDLE ?= $(if $(wildcard .deps/root),1)
VERSION := $(shell sed -n 's/.*TC_VERSION "\(.*\)"/\1/p' include/tracecp/version.h)
export INSTALL_ROOT := $(DESTDIR)$(PREFIX:~/%=$(HOME)/%)

LDCONFIG ?= /sbin/ldconfig

# LD_PRELOAD=libtracecp.so, with no path, finds /usr/local/lib only through the loader's cache.
define update_loader_cache
if [ -z "$(DESTDIR)" ] && $(LDCONFIG) -vNX 2>/dev/null | cut -d: -f1 | grep -qxF "$${INSTALL_ROOT%/}/lib"; \
then $(LDCONFIG) || echo "tracecp: run ldconfig as root, or give LD_PRELOAD the full path" >&2; fi
endef

.PHONY: install uninstall dist wheel

# These are written from the command's --help. In a cross build, HELP_FROM is one that runs here.
HELP_FROM ?= $(BUILD)/tracecp
SHARED := man/man1/tracecp.1 bash-completion/completions/tracecp zsh/site-functions/_tracecp
SHARED_BUILDS := $(SHARED:%=$(BUILD)/share/%)
$(word 1,$(SHARED_BUILDS)): WRITER := packaging/man-page.sh
$(word 2,$(SHARED_BUILDS)): WRITER := packaging/completion.sh bash
$(word 3,$(SHARED_BUILDS)): WRITER := packaging/completion.sh zsh
$(SHARED_BUILDS): $(HELP_FROM) $(wildcard packaging/*.in) packaging/man-page.sh packaging/completion.sh
	@mkdir -p $(@D)
	@$(call say,GEN,$@)
	$(WRITER) $(HELP_FROM) >$@
test-builds: $(SHARED_BUILDS)

install: product $(BUILD)/obj/tracecp $(SHARED_BUILDS)
	@$(call say,COPY,bin/tracecp lib/libtracecp.so $(SHARED:%=share/%))
	install -D $(STRIP_ON_INSTALL) -m 755 $(BUILD)/obj/tracecp "$$INSTALL_ROOT/bin/tracecp"
	install -D $(STRIP_ON_INSTALL) -m 644 $(BUILD)/libtracecp.so "$$INSTALL_ROOT/lib/libtracecp.so"
	for file in $(SHARED); do \
		install -D -m 644 $(BUILD)/share/$$file "$$INSTALL_ROOT/share/$$file" || exit; \
	done
ifeq ($(BUNDLE),1)
	scripts/deps.sh check stacks python bundle
	umask 022; $(PYTHON) scripts/bundle.py "$$INSTALL_ROOT/bin/tracecp" "$$INSTALL_ROOT/lib/tracecp"
endif
	$(update_loader_cache)

uninstall:
	cd "$$INSTALL_ROOT" && rm -rf bin/tracecp lib/libtracecp.so lib/tracecp $(SHARED:%=share/%)
	$(update_loader_cache)

wheel:
	scripts/deps.sh fetch python pip
	$(MAKE) wheel-by-pip

.PHONY: wheel-by-pip
wheel-by-pip:
	@$(call say,PIP,dist/tracecp-$(VERSION)-*.whl)
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist .

dist: wheel
	@$(call say,TAR,dist/tracecp-$(VERSION).tar.gz (of the last commit))
	git archive --prefix=tracecp-$(VERSION)/ --output=dist/tracecp-$(VERSION).tar.gz HEAD
