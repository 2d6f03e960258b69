# SPDX-License-Identifier: GPL-2.0-only
#
# gnuplot -c bars.gnuplot DATA HEADING UNIT: an SVG on stdout. DATA has a title,
# the median, the lowest and the highest sample on each line, between tabs.
set datafile separator tab
stats ARG1 using 4 nooutput
set terminal svg size 680, 100 + 22 * STATS_records font 'sans-serif,12' \
	noenhanced background 'white'
set title ARG2
set xlabel ARG3.' (median and range)'
set xrange [0:1.15 * STATS_max]
set yrange [STATS_records - 0.4:-0.6]
set border 1
set xtics nomirror
set ytics scale 0
unset key
colour(name) = name[1:4] eq 'xnat' ? 0x2a78b5 : 0xaaaaaa
plot ARG1 using 2:0:(0):2:($0 - 0.35):($0 + 0.35):(colour(strcol(1))):ytic(1) \
		with boxxyerror fill solid noborder linecolor rgb variable, \
	'' using 3:0:($4 - $3):(0) with vectors nohead linecolor 'black', \
	'' using 4:0:(sprintf('%.0f', $2)) with labels left offset 0.5, 0
