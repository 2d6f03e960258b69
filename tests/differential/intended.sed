# SPDX-License-Identifier: GPL-2.0-only
#
# Where xnat means to differ from masquerade. Both transcripts pass through this
# script before they are compared. A fault of xnat's does not belong here.

# Outside ports differ. masquerade shares one between hosts that talk to different
# servers, which RFC 4787 REQ-3 forbids, and both choose at random after a clash.
s/:[0-9]+ \(outside\)/:PORT/

# A SYN to a closed port of the router gets no RST, because it may be half of a
# simultaneous open (RFC 5382 REQ-4).
/^ +unsolicited[0-9]+:/ s/Connection refused/no answer/

# A hairpinned packet comes from its sender's outside address (RFC 4787 REQ-9a).
# masquerade gives it the router's address on the LAN.
/^ +hairpin[0-9]+:/ s/192\.168\.1\.1:PORT/203.0.113.X:PORT/
/^ +hairpin[0-9]+:/ s/203\.0\.113\.[0-9]+:PORT/203.0.113.X:PORT/

# The router's error about a hairpinned packet comes from its address on the LAN, as
# its other errors do. masquerade gives it the WAN's.
/^ +hairpin[0-9]+:.*ICMP/ s/(192\.168\.[0-9]\.1|203\.0\.113\.[0-9]+)\b/ROUTER/

# The scenarios themselves allow for these four.
#
# When a route moves to another WAN, masquerade loses the next datagram of each old
# flow, and xnat does not.
#
# A rule that overwrites the whole mark erases xnat's, by which the firewall knows a
# port forward. `xnat doctor` names such a rule.
#
# xnat does not reassemble, and nftables sends no ICMP error about a fragment. So
# `reject` answers a fragmented datagram only if some rule uses conntrack, which does.
#
# The monitor must attach xnat to a new link, and tell it of a new address or route.
# Packets may be lost until it has.
