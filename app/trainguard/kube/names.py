"""The formats that the API server demands of names."""

import re

MAX_LABEL_LENGTH = 63
is_dns_label = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?").fullmatch
has_label_characters = re.compile(r"[a-z0-9][-a-z0-9]*+(?<!-)").fullmatch
has_service_characters = re.compile(r"[a-z][-a-z0-9]*+(?<!-)").fullmatch
is_label_value = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII).fullmatch
_DOMAIN = r"(?=[^/]{1,253}(?:/|$))[a-z0-9][-a-z0-9]*+(?<!-)(?:\.[a-z0-9][-a-z0-9]*+(?<!-))*+"
is_dns_subdomain = re.compile(_DOMAIN).fullmatch
is_qualified_name = re.compile(rf"(?:{_DOMAIN}/)?[A-Za-z0-9](?:[-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII).fullmatch
is_domain_prefixed_path = re.compile(rf"{_DOMAIN}/[-\w/.~%!$&'()*+,;=:]+", re.ASCII).fullmatch
DNS_LABEL_FIX = "use at most 63 lower-case letters, digits and hyphens"
LABEL_FIX = 'use at most 63 letters, digits, "-", "_" and "."'
