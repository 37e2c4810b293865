// swift-tools-version: 6.1

import PackageDescription

let package: Package = Package(
  name: "RestiveBenchmarks",
  platforms: [.macOS(.v15)],
  dependencies: [.package(name: "Restive", path: "..")],
  targets: [
    // A module of their own, as an app's models are, so that nothing is specialised across the library's edge.
    .target(name: "BenchmarkModels", dependencies: [.product(name: "Restive", package: "Restive")]),
    .systemLibrary(name: "BaselineSQLite"),
    .executableTarget(
      name: "RestiveBenchmarks",
      dependencies: ["BenchmarkModels", "BaselineSQLite", .product(name: "RestiveTesting", package: "Restive")]),
  ],
  swiftLanguageModes: [.v6]
)
