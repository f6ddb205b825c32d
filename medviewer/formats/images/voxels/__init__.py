"""How NRRD, NIfTI and MetaImage files store their voxels. The tests compare them with ITK."""
