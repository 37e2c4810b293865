@_exported import RestiveHTTP
@_exported import RestiveMapping
@_exported import RestiveStore
