--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    native-byte-order: little-endian
    $include: [stdint.yaml]
    clock-types:
      cycles:
        $c-type: uint64_t
    data-stream-types:
      bench:
        $default-clock-type-name: cycles
        event-record-types:
          pair:
            payload-field-type:
              class: structure
              members:
                - first: uint64
                - second: uint64
