import os

from conan import ConanFile
from conan.tools.files import copy


class StandIn(ConanFile):
    """Packages the folder $STAND_IN_HEADERS as xsimd or eigen, under the CMake names that ConanCenter uses."""

    package_type = "header-library"

    def package(self):
        copy(self, "*", os.environ["STAND_IN_HEADERS"], os.path.join(self.package_folder, "include"))

    def package_info(self):
        file, target = {"xsimd": ("xsimd", "xsimd"), "eigen": ("Eigen3", "Eigen3::Eigen")}[self.name]
        self.cpp_info.set_property("cmake_file_name", file)
        self.cpp_info.set_property("cmake_target_name", target)
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
