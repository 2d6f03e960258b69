# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the Debian packages share. Each fills $root, between begin_package and
# finish_package. DEBFULLNAME and DEBEMAIL name the maintainer.

# shellcheck source=scripts/package/lib.sh
source scripts/package/lib.sh

version=$(scripts/version --debian)
maintainer="${DEBFULLNAME:-xnat maintainers} <${DEBEMAIL:-maintainers@xnat.invalid}>"

write_changelog() {
	cat <<-END
		xnat ($version) unstable; urgency=medium

		  * Built from xnat $(scripts/version).

		 -- $maintainer  $(date -u -R -d "@$SOURCE_DATE_EPOCH")
	END
}

# begin_package NAME: one of those in packaging/debian/control.
begin_package() {
	package=$1 root=$stage/debian/$1
	doc=$root/usr/share/doc/$1

	command -v dpkg-gencontrol >/dev/null ||
		die "dpkg-gencontrol is missing: run scripts/deps package"
	install -D -m 644 packaging/debian/control "$stage/debian/control"
	write_changelog >"$stage/debian/changelog"
	install -D -m 644 -t "$doc" packaging/debian/copyright "$stage/debian/changelog"
	gzip -9n "$doc/changelog"
	mkdir "$root/DEBIAN"
}

finish_package() {
	local file

	(cd "$root" && find . \( -name DEBIAN -o -path ./etc \) -prune -o -type f -printf '%P\n' |
		sort | xargs md5sum) >"$root/DEBIAN/md5sums"
	(cd "$stage" && dpkg-gencontrol -p"$package" -P"$root" -DMaintainer="$maintainer")
	file=${package}_${version}_$(sed -n 's/^Architecture: //p' "$root/DEBIAN/control").deb
	dpkg-deb --root-owner-group --build "$root" "$stage/$file" >/dev/null
	# So that build/NAME_*.deb names one file.
	rm -f "build/$package"_*.deb
	mv "$stage/$file" build
	echo "build/$file"
}
