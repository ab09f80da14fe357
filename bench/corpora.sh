# shellcheck shell=sh disable=SC2154
# What each corpus holds. bench/prepare calls make_corpus in the corpus's empty folder, which is to get files/.

# unpack PACKAGE FOLDER
unpack() {
    apt-get download -qq "$1"
    dpkg -x "$1"_*.deb "$2"
    rm "$1"_*.deb
}

# entries FOLDERS: that many folders of 1,000 entries. They are hard links, which take no room.
entries() {
    mkdir -p files/folder1
    for i in $(seq 1000); do echo "the text of entry $i" >"files/folder1/entry$i.txt"; done
    for i in $(seq 2 "$1"); do cp -al files/folder1 "files/folder$i"; done
}

# noise COUNT SIZE: files that do not compress, the same on every machine.
noise() {
    mkdir files
    openssl enc -aes-128-ctr -pbkdf2 -nosalt -k "$1" </dev/zero 2>/dev/null | head -c $(($1 * $2)) |
        split -d -a 5 -b "$2" - files/
}

# from_small FILTER...: the files of the small corpus that a filter picks from their sorted names.
from_small() {
    need small/names
    mkdir files
    (target=$PWD/files && cd ../small/files && "$@" | xargs -d '\n' cp --parents -t "$target")
}

every_third() { find . -type f -size -1024k | sort | awk 'NR % 3 == 0 && ++taken <= 5000'; }
small_texts() { find . -type f -size -17k \( -name '*.cfg' -o -name '*.lua' -o -name '*.map' \); }

# Twenty mods, as folders and as zips. Each adds 250 files, in folders that the web corpus has too.
mods() {
    need web/names
    for i in $(seq 20); do
        awk -v i="$i" 'NR % 20 == i - 1 { print i "/" $0 ".mod" }' ../web/names >list
        sed 's,/[^/]*$,,' list | sort -u | xargs -d '\n' mkdir -p
        while read -r name; do echo "$name" >"$name"; done <list
        (cd "$i" && zip -q -r -X "../$i.zip" .)
    done
    mv list names.part
}

# bundles COUNT: stock tars of ten files each, under a catalog that lists their files and under one that does not.
bundles() {
    mkdir listed
    for i in $(seq "$1"); do
        mkdir -p "files/$i"
        for j in 0 1 2 3 4 5 6 7 8 9; do echo "file $j of bundle $i" >"files/$i/$j.txt"; done
        tar -cf "listed/$i.tar" -C files "$i"
    done
    cp -al listed unlisted
    rules=$(seq "$1" | awk '{ printf "%s{\"file\": \"%d.tar\", \"assets\": [", (NR > 1 ? "," : ""), $1
        for (j = 0; j < 10; j++) printf "%s\"%d/%d.txt\"", (j ? "," : ""), $1, j
        print "]}" }')
    echo "{\"bundles\": [$rules]}" >listed/haul.json
    sed 's/, "assets": \[[^]]*\]//' listed/haul.json >unlisted/haul.json
}

huge() {
    mkdir files
    for i in $(seq 10); do
        echo "part $i" >"files/part$i.bin"
        truncate -s 1000000000 "files/part$i.bin"
    done
    seq 1000 >files/small.txt
    echo small.txt >names.part
}

make_corpus() {
    case $1 in
    small) unpack wesnoth-1.16-data files ;;
    large) unpack neverball-data files ;;
    supertux | freeciv) unpack "$1-data" files ;;
    pak0) # OpenArena's own zip, as the game ships it
        unpack openarena-data package
        mv "$(find package -type f -path '*/baseoa/pak0.pk3')" deflated.zip
        rm -r package
        unzip -Z1 deflated.zip | grep -v '/$' >names.part
        ;;
    mixed) need pak0/names && unzip -q ../pak0/deflated.zip -d files ;;
    web) from_small every_third ;;
    text) from_small small_texts ;;
    10k) entries 10 ;;
    100k) entries 100 ;;
    1m) entries 1000 ;;
    9mib) noise 576 16384 ;;
    11mib) noise 704 16384 ;;
    10mb) noise 500 20000 ;;
    100mb) noise 5000 20000 ;;
    20mb-file) noise 1 20000000 ;;
    200mb-file) noise 1 200000000 ;;
    2gb) noise 100 20000000 ;;
    100-bundles | 1000-bundles) bundles "${1%-*}" ;;
    mods) mods ;;
    scene) "$build/haul_make_model" model.glb 500 64 >names.part ;;
    parts) "$build/haul_make_model" model.glb 5000 12 >names.part ;;
    memory) : >names.part ;; # for cases that read no file
    huge) huge ;;
    *) fail "$1 is no corpus" ;;
    esac
}
