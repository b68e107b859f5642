import os
import re

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy, load


class Lanewise(ConanFile):
    name = "lanewise"
    description = "Fused, vectorized CPU tensor kernels"
    license = "MIT"
    topics = ("simd", "tensor", "normalization", "softmax", "header-only")
    package_type = "header-library"
    implements = ["auto_header_only"]
    settings = "os", "arch", "compiler", "build_type"
    options = {"with_openmp": [True, False], "with_eigen": [True, False]}
    default_options = {"with_openmp": True, "with_eigen": False}
    exports_sources = "include/*", "cmake/lanewise-dispatch.cmake", "LICENSE"
    no_copy_source = True
    test_package_folder = "tests/packaging/test_package"

    def set_version(self):
        header = load(self, os.path.join(self.recipe_folder, "include/lanewise/core/version.hpp"))
        self.version = ".".join(re.findall(r"#define LANEWISE_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header))

    def requirements(self):
        self.requires("xsimd/[>=14.2 <15]")
        if self.options.with_eigen:
            self.requires("eigen/[>=3.4 <6]")

    def validate(self):
        check_min_cppstd(self, 20)
        if self.options.with_openmp and self.settings.compiler not in ("gcc", "clang"):
            raise ConanInvalidConfiguration("with_openmp needs gcc or clang; set with_openmp=False")

    def package(self):
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "cmake/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))

    def package_info(self):
        self.cpp_info.set_property("cmake_build_modules", ["cmake/lanewise-dispatch.cmake"])
        # Conan's own target links every component. Under its default name it would force -march=native.
        self.cpp_info.set_property("cmake_target_name", "lanewise::all")
        self.cpp_info.set_property("pkg_config_name", "lanewise-all")

        portable = self.cpp_info.components["lanewise"]
        portable.set_property("cmake_target_name", "lanewise::lanewise")
        portable.set_property("pkg_config_name", "lanewise")
        portable.requires = ["xsimd::xsimd"] + (["eigen::eigen"] if self.options.with_eigen else [])
        if self.options.with_openmp:
            portable.cxxflags = ["-fopenmp"]
            portable.exelinkflags = ["-fopenmp"]
            portable.sharedlinkflags = ["-fopenmp"]

        native = self.cpp_info.components["native"]
        native.requires = ["lanewise"]
        if self.settings.compiler != "msvc":
            native.cxxflags = ["-march=native"]

        for component in (portable, native):
            component.bindirs = []
            component.libdirs = []
