# Chooses a root slot, and starts its kernel. The build makes boot.scr from this file.
#
# aismixer/updates/boot_state.py describes the boot state, and is its other reader and writer.
# An update does not replace this script, so every later version must work with it as it is.

# The kernel is too large for U-Boot's usual addresses.
setenv state_addr 0x02600000
setenv kernel_addr 0x04000000
setenv initrd_addr 0x0a000000

mmc dev ${devnum}

# Of the two copies of the state, take the newest that has a good checksum.
setenv proven A
setenv trial none
setenv tries 0
setenv failure none
setenv newest 0
setenv older_sector 0x2000
for sector in 0x2000 0x4000; do
    if mmc read ${state_addr} ${sector} 1 && env import -c ${state_addr} 0x200 sequence; then
        if itest ${sequence} -gt ${newest}; then
            env import -c ${state_addr} 0x200 proven trial tries failure
            setenv newest ${sequence}
            setexpr older_sector 0x6000 - ${sector}
        fi
    fi
done

setenv save_state 'setexpr sequence ${newest} + 1 && env export -c -s 0x200 ${state_addr} sequence proven trial tries failure && mmc write ${state_addr} ${older_sector} 1'

setenv load_slot 'setenv part 2; test ${slot} = B && setenv part 3; part uuid mmc ${devnum}:${part} root_uuid && load mmc ${devnum}:${part} ${kernel_addr} /vmlinuz && load mmc ${devnum}:${part} ${initrd_addr} /initrd.img && setenv initrd_size ${filesize}'

setenv start_slot 'setenv bootargs "${firmware_args} root=PARTUUID=${root_uuid} rauc.slot=${slot} ${our_args}"; booti ${kernel_addr} ${initrd_addr}:${initrd_size} ${fdtcontroladdr}'

# The firmware has put cmdline.txt, and some words of its own, in the device tree.
fdt addr ${fdtcontroladdr}
fdt get value firmware_args /chosen bootargs
setenv usual_args "ro rootwait panic=10 init=/usr/local/lib/aismixer/init"

if test ${trial} != none; then
    setenv slot ${trial}
    if itest ${tries} -eq 0; then
        setenv trial none
        setenv failure boot
        run save_state
    elif run load_slot; then
        # The try is counted before it is made. One that cannot be counted is not made.
        setexpr tries ${tries} - 1
        if run save_state; then
            # Start the watchdog, so that a kernel that hangs is reset. It runs for 16 s, and then
            # the kernel feeds it, for as long as watchdog.open_timeout gives systemd to take over.
            setenv our_args "${usual_args} aismixer.trial oops=panic softlockup_panic=1 watchdog.open_timeout=600"
            setenv early_watchdog "${firmware_args}"
            setexpr early_watchdog sub "aismixer.no_early_watchdog" ""
            if test "${early_watchdog}" = "${firmware_args}"; then
                setenv power_manager 0x3f100000
                fdt get value soc / compatible 1
                test "${soc}" = brcm,bcm2711 && setenv power_manager 0xfe100000
                test "${soc}" = brcm,bcm2712 && setenv power_manager 0x107d200000
                setexpr timer ${power_manager} + 0x24
                setexpr control ${power_manager} + 0x1c
                setexpr.l setting *${control} \& 0x00ffffcf
                setexpr setting ${setting} \| 0x5a000020
                mw.l ${timer} 0x5a0fffff
                mw.l ${control} ${setting}
            fi
            run start_slot

            # Only a file that is no kernel gets here. The watchdog may be running, so start afresh.
            setenv newest ${sequence}
            setexpr older_sector 0x6000 - ${older_sector}
            setenv trial none
            setenv failure kernel
            run save_state
            reset
        fi
    else
        setenv trial none
        setenv failure kernel
        run save_state
    fi
fi

setenv our_args "${usual_args}"
setenv slot ${proven}
run load_slot && run start_slot

# The proven slot has been damaged since. Whatever the other one holds is better than nothing.
setenv slot A
test ${proven} = A && setenv slot B
run load_slot && run start_slot
reset
