# The command finds the library in ../lib, so the layout under PREFIX is fixed, and can be moved.
PREFIX ?= /usr/local
# BUNDLE=1 adds copies of the libraries that tracecp uses. Unpacked ones are found in no other way.
BUNDLE ?= $(if $(wildcard .deps/root),1)
VERSION := $(shell sed -n 's/.*TC_VERSION "\(.*\)"/\1/p' include/tracecp/version.h)
MAN_PAGE := $(BUILD)/tracecp.1
export INSTALL_ROOT := $(DESTDIR)$(PREFIX:~/%=$(HOME)/%)

LDCONFIG ?= /sbin/ldconfig

# LD_PRELOAD=libtracecp.so, with no path, finds /usr/local/lib only through the loader's cache.
define update_loader_cache
if [ -z "$(DESTDIR)" ] && $(LDCONFIG) -vNX 2>/dev/null | cut -d: -f1 | grep -qxF "$${INSTALL_ROOT%/}/lib"; \
then $(LDCONFIG) || echo "tracecp: run ldconfig as root, or give LD_PRELOAD the full path" >&2; fi
endef

.PHONY: install uninstall dist wheel

$(MAN_PAGE): $(BUILD)/tracecp packaging/man-page.sh packaging/tracecp.1.in
	@$(call say,MAN,$@)
	packaging/man-page.sh $(BUILD)/tracecp >$@

install: product $(BUILD)/obj/tracecp $(MAN_PAGE)
	@$(call say,COPY,bin/tracecp lib/libtracecp.so share/man/man1/tracecp.1)
	install -D $(STRIP_ON_INSTALL) -m 755 $(BUILD)/obj/tracecp "$$INSTALL_ROOT/bin/tracecp"
	install -D $(STRIP_ON_INSTALL) -m 644 $(BUILD)/libtracecp.so "$$INSTALL_ROOT/lib/libtracecp.so"
	install -D -m 644 $(MAN_PAGE) "$$INSTALL_ROOT/share/man/man1/tracecp.1"
ifeq ($(BUNDLE),1)
	scripts/deps.sh check stacks python bundle
	umask 022; $(PYTHON) scripts/bundle.py "$$INSTALL_ROOT/bin/tracecp" "$$INSTALL_ROOT/lib/tracecp"
endif
	$(update_loader_cache)

uninstall:
	cd "$$INSTALL_ROOT" && rm -rf bin/tracecp lib/libtracecp.so lib/tracecp share/man/man1/tracecp.1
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
